// The people who can sign in. Each buys for one company, which is the shop's tenant.
export interface User {
  email: string;
  name: string;
  tenantId: string;
  role: "buyer" | "manager";
}

const DEMO_PASSWORD = "espresso";

const users: User[] = [
  { email: "maya@harbor.example", name: "Maya", tenantId: "harbor", role: "manager" },
  { email: "ben@harbor.example", name: "Ben", tenantId: "harbor", role: "buyer" },
  { email: "ines@summit.example", name: "Ines", tenantId: "summit", role: "manager" },
];

export function authenticate(email: string, password: string): User | undefined {
  return password === DEMO_PASSWORD ? users.find((user) => user.email === email) : undefined;
}
