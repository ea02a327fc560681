//! The locks on a folder. The system takes them back if the process dies.

use std::fs::{File, TryLockError};
use std::time::Duration;

use super::directory::{Access, Directory};
use crate::{Error, Progress, Result, Stage};

const RETRY_AFTER: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// Replaces the manifest, and makes and removes numbered files.
    Writer,
    /// Prepares a step of upkeep. Whoever needs both locks takes this one first.
    Upkeep,
}

impl Role {
    pub(super) const fn file_name(self) -> &'static str {
        match self {
            Self::Writer => "lock",
            Self::Upkeep => "upkeep.lock",
        }
    }
}

pub(crate) struct Lock(File);

impl Lock {
    /// None if someone else has it.
    fn try_take(directory: &Directory, role: Role) -> Result<Option<Self>> {
        let file = directory.file(role.file_name(), Access::Lock).map_err(Error::io(directory.path()))?;
        match file.try_lock() {
            // The last holder may have removed the file, whose lock then keeps nobody out.
            Ok(()) => Ok(Some(Self(file)).filter(|lock| directory.holds(role.file_name(), &lock.0))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io(directory.path())(error)),
        }
    }

    pub(super) fn take(directory: &Directory, role: Role, progress: &Progress) -> Result<Self> {
        loop {
            if let Some(lock) = Self::try_take(directory, role)? {
                return Ok(lock);
            }
            progress.report(Stage::Waiting, 0, 0)?;
            std::thread::sleep(RETRY_AFTER);
        }
    }

    /// Gives it up for long enough that anyone who waits for it gets it.
    pub(crate) fn hand_over(self) {
        drop(self);
        std::thread::sleep(3 * RETRY_AFTER);
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing alone would leave it held by a child forked in the meantime.
        let _ = self.0.unlock();
    }
}
