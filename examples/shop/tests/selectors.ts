// The CSS selectors that the suite uses.
export const PRODUCT = ".product-card";
export const PRICE = ".price";
export const SHIPPING = "#shipping";
export const TOTAL = "#total";
export const ORDER_STATUS = "#status";
