//! The index as users meet it, against naive oracles. It is one binary, so that it is linked once.

mod bm25;
mod changes;
mod control;
mod crafted;
mod damage;
mod filters;
mod folders;
mod format;
mod frames;
mod input;
mod items;
mod keywords;
mod kills;
mod kinds;
mod maps;
mod model;
mod oracle;
mod pages;
mod points;
mod processes;
mod recall;
mod scores;
mod similar;
mod similarity;
mod support;
mod upkeep;
