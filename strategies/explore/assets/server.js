// Asking the server. It drops a request once this page has sent a newer one of the same kind.

const page = Math.random().toString(36).slice(2);
let serial = 0;

/** The answer's data, or `{file}`, `{error}` or `{superseded}`. It never throws. */
export async function ask(what, body) {
  try {
    const response = await fetch(what, {
      method: "POST",
      headers: {"Content-Type": "application/json"},
      body: JSON.stringify({...body, page, serial: ++serial}),
    });
    if (!response.ok) {
      return {error: `The server refused the request (${response.status}); undo the last change, or start again.`};
    }
    const isData = response.headers.get("Content-Type").startsWith("application/json");
    return isData ? await response.json() : {file: await response.blob()};
  } catch {
    return {error: "The server does not answer; run sparing explore again."};
  }
}
