// Serves the shop on loopback.
import { app } from "./app";

const port = Number(process.env.PORT ?? 4310);

app.listen(port, "127.0.0.1", (error?: Error) => {
  if (error) throw error;
  console.log(`The shop is open at http://127.0.0.1:${port}`);
});
