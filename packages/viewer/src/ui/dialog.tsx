import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Problem, problemOf } from "../api/problem.ts";
import { Button } from "./controls.tsx";
import { Failure } from "./states.tsx";
import { SteadyButton } from "./steady-button.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** The browser's own modal dialog, which traps the focus and closes on Escape. */
export function Dialog({ title, onClose, children }: DialogProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    element.current?.showModal();
    element.current?.querySelector<HTMLElement>("input, select, [type=submit]")?.focus();
    return () => queueMicrotask(() => opener?.focus({ preventScroll: true }));
  }, []);
  return (
    <dialog ref={element} aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
        <Button icon="close" label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

interface FormDialogProps<T> extends DialogProps {
  action: string;
  danger?: boolean;
  /** Disables the action, for instance while its preview is loading. */
  disabled?: boolean;
  /** Takes the place of `onClose` after a success, for a dialog that goes on to show its outcome. */
  onDone?(outcome: T): void;
  /** The dialog closes when this succeeds, and shows the problem when it does not. */
  submit(field: (name: string) => string | undefined): Promise<T>;
}

export function FormDialog<T>({
  action,
  danger,
  disabled,
  onDone,
  submit,
  children,
  ...dialog
}: FormDialogProps<T>): VNode {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const Submit = danger ? SteadyButton : Button;
  const send = (form: FormData): void => {
    setBusy(true);
    setProblem(undefined);
    submit((name) => String(form.get(name) ?? "").trim() || undefined).then(
      onDone ?? dialog.onClose,
      (error) => {
        setProblem(problemOf(error));
        setBusy(false);
      },
    );
  };
  return (
    <Dialog {...dialog}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          send(new FormData(event.currentTarget));
        }}
      >
        {children}
        {problem && <Failure problem={problem} />}
        <footer>
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Submit type="submit" look={danger ? "danger" : "primary"} disabled={busy || disabled}>
            {action}
          </Submit>
        </footer>
      </form>
    </Dialog>
  );
}

interface FieldProps {
  label: string;
  name: string;
  hint?: string;
  type?: "text" | "date" | "password";
  required?: boolean;
  /** Makes it a choice among these values. */
  options?: Record<string, string>;
  onInput?(value: string): void;
}

export function Field({ label, name, hint, type, required, options, onInput }: FieldProps): VNode {
  const id = `field-${name}`;
  const shared = {
    id,
    name,
    required,
    "aria-describedby": hint && `${id}-hint`,
    onInput: (event: Event) => onInput?.((event.target as HTMLInputElement).value),
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...shared}>
          {Object.entries(options).map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      ) : (
        <input {...shared} type={type as "text"} autoComplete="off" />
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
