// localStorage, which a browser may refuse. The page then works without a memory.

export function recall(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

export function remember(key, value) {
  try {
    localStorage.setItem(key, value);
  } catch {
    // the code is still in the editor
  }
}
