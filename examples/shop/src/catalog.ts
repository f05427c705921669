// The coffees on sale. Prices are in cents.
export interface Product {
  id: string;
  name: string;
  notes: string;
  roast: "light" | "medium" | "dark";
  price: number;
}

const products: Product[] = [
  { id: "first-light", name: "First Light", notes: "Jasmine, peach, lemon", roast: "light", price: 1800 },
  { id: "high-meadow", name: "High Meadow", notes: "Blackcurrant, honey", roast: "light", price: 2100 },
  { id: "house-blend", name: "House Blend", notes: "Caramel, hazelnut", roast: "medium", price: 1400 },
  { id: "slow-sunday", name: "Slow Sunday", notes: "Red apple, toffee", roast: "medium", price: 1600 },
  { id: "night-ferry", name: "Night Ferry", notes: "Cocoa, molasses", roast: "dark", price: 1500 },
  { id: "old-lantern", name: "Old Lantern", notes: "Cedar, cocoa, clove", roast: "dark", price: 1700 },
];

export function findProduct(id: string): Product | undefined {
  return products.find((product) => product.id === id);
}

export function searchProducts(query: string): Product[] {
  const wanted = query.trim().toLowerCase();
  return products.filter(({ name, notes }) => `${name} ${notes}`.toLowerCase().includes(wanted));
}
