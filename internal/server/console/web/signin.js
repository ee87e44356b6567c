import { hasStatus, request, setCredential } from "./api.js";
import { byId } from "./dom.js";
import { reason } from "./format.js";

/** @type {(error: unknown) => boolean} */
export const isUnauthorized = (error) => hasStatus(error, 401);

/**
 * Asks for a credential until the server accepts one.
 * @returns {Promise<void>}
 */
export function signIn() {
  const form = byId("sign-in", HTMLFormElement);
  const secret = byId("sign-in-secret", HTMLInputElement);
  form.hidden = false;
  secret.focus();
  return new Promise((resolve) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      setCredential(byId("sign-in-user", HTMLInputElement).value, secret.value);
      try {
        await request("status");
      } catch (error) {
        byId("sign-in-error").textContent = isUnauthorized(error) ? "The server does not accept that credential." : reason(error);
        secret.select();
        return;
      }
      form.reset();
      form.hidden = true;
      resolve();
    };
  });
}
