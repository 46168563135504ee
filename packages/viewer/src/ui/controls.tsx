import { limits, visible } from "@trajectory/core";
import type { ButtonHTMLAttributes, ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon, type IconName } from "./icon.tsx";
import { useShortcuts } from "./shortcuts.ts";
import { attempt } from "./toasts.tsx";

export type Tone = "plain" | "accent" | "good" | "warn" | "bad";

interface ButtonProps extends Omit<ButtonHTMLAttributes, "icon"> {
  icon?: IconName;
  /** The name of a button that shows only its icon. */
  label?: string;
  look?: "primary" | "danger" | "quiet";
}

export function Button({ icon, label, look, children, ...rest }: ButtonProps): VNode {
  const classes = `button ${look ?? (label ? "quiet" : "")} ${label ? "square" : ""}`;
  return (
    <button type="button" class={classes} aria-label={label} title={label} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

interface BadgeProps {
  tone?: Tone;
  icon?: IconName;
  title?: string;
  children: ComponentChildren;
}

export function Badge({ tone = "plain", icon, title, children }: BadgeProps): VNode {
  return (
    <span class={`badge ${tone}`} title={title}>
      {icon && <Icon name={icon} />}
      {children}
    </span>
  );
}

export function copy(text: string): void {
  attempt(() => navigator.clipboard.writeText(text), "Copied");
}

/** Text to be pasted into a terminal or a file. */
export function Snippet({ text }: { text: string }): VNode {
  return (
    <div class="snippet">
      <pre>{text}</pre>
      <Button icon="copy" label="Copy" onClick={() => copy(text)} />
    </div>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onChange(value: string): void;
}

const typingPauseMs = 250;

/** A text box that reports its value when typing pauses. */
export function TypedBox({ label, value, onChange, options }: FieldProps & { options?: string[] }): VNode {
  const [typed, setTyped] = useState(value);
  // An input method's half-made syllables are not yet what someone is looking for.
  const [composing, setComposing] = useState(false);
  // This is a layout effect, because a plain one would wait for a frame and wipe out what was typed meanwhile.
  useLayoutEffect(() => setTyped(value), [value]);
  useEffect(() => {
    if (typed === value || composing) return;
    const timer = setTimeout(() => onChange(typed), typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed, composing]);
  return (
    <>
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={limits.queryCharsMax}
        value={typed}
        list={options && `options-${label}`}
        onInput={(event) => {
          setTyped(event.currentTarget.value);
          setComposing(event.isComposing);
        }}
        onCompositionEnd={() => setComposing(false)}
      />
      {options && (
        <datalist id={`options-${label}`}>
          {options.map((option) => (
            <option key={option} value={option} />
          ))}
        </datalist>
      )}
    </>
  );
}

export function SearchBox(props: FieldProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  useShortcuts({ "/": () => box.current?.querySelector("input")?.select() });
  return (
    <div class="search" ref={box}>
      <Icon name="search" />
      <TypedBox {...props} />
      <kbd>/</kbd>
    </div>
  );
}

export function Select({
  label,
  value,
  onChange,
  options,
}: FieldProps & { options: Record<string, string> }): VNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {Object.entries(options).map(([name, text]) => (
        <option key={name} value={name}>
          {visible(text)}
        </option>
      ))}
    </select>
  );
}

interface CheckboxProps {
  checked: boolean;
  onChange(checked: boolean): void;
  children: ComponentChildren;
}

export function Checkbox({ checked, onChange, children }: CheckboxProps): VNode {
  return (
    <label class="checkbox">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      {children}
    </label>
  );
}
