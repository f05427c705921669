//! The project as a whole: its files, what each one loads, and the tests that each declares.

pub mod declared;
pub mod draft;
pub mod imports;
pub mod pytest_settings;
pub mod tree;
pub mod uses;
