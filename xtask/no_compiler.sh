#!/bin/sh
# Stands in for another system's C compiler and archiver. Build scripts look for the archive, but a check never reads it.
for word; do
    case "$word" in *.a) : >"${word#-out:}" ;; esac
done
