import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Problem, problemOf } from "../api/problem.ts";
import { Button } from "./controls.tsx";
import { Failure } from "./states.tsx";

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

interface FormDialogProps extends DialogProps {
  action: string;
  danger?: boolean;
  /** Disables the action, for instance while its preview is loading. */
  disabled?: boolean;
  /** The dialog closes when this succeeds, and shows the problem when it does not. */
  submit(field: (name: string) => string | undefined): Promise<unknown>;
}

export function FormDialog({
  action,
  danger,
  disabled,
  submit,
  children,
  ...dialog
}: FormDialogProps): VNode {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const send = (form: FormData): void => {
    setBusy(true);
    submit((name) => String(form.get(name) ?? "").trim() || undefined).then(dialog.onClose, (error) => {
      setProblem(problemOf(error));
      setBusy(false);
    });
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
          <Button type="submit" look={danger ? "danger" : "primary"} disabled={busy || disabled}>
            {action}
          </Button>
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
