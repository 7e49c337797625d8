// The screens before a session: signing in, the operator's link, and enrolling a passkey.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { call, setSession } from "./api.tsx";
import { useAction, useLoad } from "./hooks.tsx";
import { Await, Icon, Problem } from "./parts.tsx";
import { enrol, lastName, signIn } from "./passkeys.tsx";

/** One card in the middle of the window. */
export function Gateway({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <main class="gateway">
      <div class="card">
        <img src="/icon.svg" alt="Heddle" />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

/** The sign-in screen. It does not change the address, so a link to a review opens that review after sign-in. */
export function SignIn(): JSX.Element {
  return (
    <Gateway title="Sign in to Heddle">
      <p>See what agents are asking to do, and answer with your passkey.</p>
      <PasskeyForm />
      <p class="aside">
        Are you the operator? Open the link that <code>heddle console --link</code> prints.
      </p>
    </Gateway>
  );
}

/** Asks for an approver's name, and then for their passkey. */
export function PasskeyForm({ onDone }: { onDone?(): void }): JSX.Element {
  const [name, setName] = useState(lastName());
  const { act, isBusy, error } = useAction();
  function submit(event: Event): void {
    event.preventDefault();
    act(() => signIn(name.trim()).then(onDone));
  }
  return (
    <form class="stack" onSubmit={submit}>
      <label>
        Your name in the policy
        <input
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
          required
          autocomplete="username"
          autocapitalize="none"
          spellcheck={false}
        />
      </label>
      <Problem error={error} />
      <button type="submit" class="primary" aria-disabled={isBusy}>
        <Icon name="key" />Sign in with a passkey
      </button>
    </form>
  );
}

/** Uses the operator's link, and takes its secret out of the address. */
export function OperatorLink({ secret }: { secret: string }): JSX.Element {
  const { error } = useLoad(async () => {
    setSession(await call("signInOperator", { secret }));
    location.replace("#/inbox");
  }, { key: secret });
  return (
    <Gateway title={error ? "That link did not work" : "Signing in"}>
      <Await error={error}>{() => null}</Await>
      {error && (
        <p>
          Run <code>heddle console --link</code> for a new one, or <a href="#/inbox">go to the console</a>.
        </p>
      )}
    </Gateway>
  );
}

/** Enrols a passkey for an invitation. */
export function Enrol({ secret }: { secret: string }): JSX.Element {
  const invitation = useLoad(() => call("invitation", { secret }), { key: secret });
  const [key, setKey] = useState<string>();
  const { act, isBusy, error } = useAction();
  if (key !== undefined) {
    return (
      <Gateway title="Your passkey is ready">
        <p>The operator has been given its public key. You can sign in once they have added it to the policy.</p>
        <code class="block key">{key}</code>
        <a class="button primary" href="#/inbox">Go to sign-in</a>
      </Gateway>
    );
  }
  return (
    <Gateway title={invitation.error ? "That link did not work" : "Become an approver"}>
      <Await {...invitation}>
        {(options) => (
          <>
            <p>
              You are invited to approve agents' calls as{" "}
              <b>{options.user.name}</b>. You will sign each answer with a passkey, which no agent can use.
            </p>
            <Problem error={error} />
            <button
              type="button"
              class="primary"
              aria-disabled={isBusy}
              onClick={() => act(() => enrol(secret, options).then(setKey))}
            >
              <Icon name="key" />Create a passkey
            </button>
          </>
        )}
      </Await>
      {invitation.error && <p>Ask the operator for a new invitation.</p>}
    </Gateway>
  );
}
