//! What an order costs, in cents.

pub fn total(price: u32, quantity: u32) -> u32 {
    price * quantity
}

pub fn average_price(prices: &[u32]) -> u32 {
    prices.iter().sum::<u32>() / prices.len() as u32
}
