//! A very small shop.

pub mod cart;
pub mod page;
