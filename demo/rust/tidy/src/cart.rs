//! What an order costs, in cents.

pub fn total(price: u32, quantity: u32) -> u32 {
    if quantity > 10 {
        return price * quantity * 9 / 10;
    }
    price * quantity
}
