// Vitest sets BASE_URL to Vite's base path in every test, unless the config passes it on.
export default { test: { env: { BASE_URL: process.env.BASE_URL } } };
