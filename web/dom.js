// Views describe the page, and `patch` changes only what differs, so focus, selection and scroll survive.
// A control's value is set as its default, which the browser stops showing once the user has typed.

/** @type {WeakMap<Node, {key: string, props: Record<string, any>}>} */
const rendered = new WeakMap();

/**
 * Describes an element. Strings among `children` are always text.
 * @param {string} selector A tag and its classes, like `p.muted`.
 * @param {Record<string, any>} [props] Attributes, `on...` handlers, a `style` object, and a list item's `key`.
 * @param {Content[]} children
 * @returns {Described}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  if (props.class) classes.push(props.class);
  return { tag, props: { ...props, class: classes.join(' ') || undefined }, children };
}

/**
 * Keys each child by its place, so that one that comes or goes does not shift its neighbours.
 * @param {Content[]} children
 * @param {string} path
 * @param {Map<string, Described | string>} keyed
 */
function keyChildren(children, path = '', keyed = new Map()) {
  children.forEach((child, index) => {
    if (Array.isArray(child)) keyChildren(child, `${path}${index}.`, keyed);
    else if (child && typeof child === 'object') keyed.set(`${path}${child.props.key ?? index}<${child.tag}`, child);
    else if (child || child === 0) keyed.set(`${path}${index}`, String(child));
  });
  return keyed;
}

/** @param {HTMLElement} element @param {Record<string, any>} before @param {Record<string, any>} props */
function patchProps(element, before, props) {
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === 'key' || value === before[name]) continue;
    if (name === 'style') {
      for (const property of Object.keys({ ...before.style, ...value })) {
        if (value?.[property] !== before.style?.[property])
          element.style.setProperty(property, value?.[property] ?? '');
      }
    } else if (name.startsWith('on')) {
      Reflect.set(element, name, value ?? null);
    } else if (value === undefined || value === false) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value === true ? '' : value);
    }
  }
}

/**
 * Makes `parent` hold exactly `children`.
 * @param {Element} parent
 * @param {Content[]} children
 */
export function patch(parent, ...children) {
  const wanted = keyChildren(children);
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = rendered.get(node)?.key ?? '';
    if (wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  const focused = document.activeElement;
  let cursor = parent.firstChild;
  for (const [key, child] of wanted) {
    const isText = typeof child === 'string';
    const node = kept.get(key) ?? (isText ? new Text() : document.createElement(child.tag));
    if (!isText) {
      const element = /** @type {HTMLElement} */ (node);
      patchProps(element, rendered.get(node)?.props ?? {}, child.props);
      if (child.children.length > 0 || element.firstChild) patch(element, child.children);
    } else if (node.nodeValue !== child) {
      node.nodeValue = child;
    }
    rendered.set(node, { key, props: isText ? {} : child.props });
    // Moving a node takes its focus away, so the others move around it.
    if (node === cursor || node.contains(focused)) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

/** Gives a function that hands the focus, if its element has gone by then, to the nearest one around it that has not. */
export function holdFocus() {
  /** @type {HTMLElement[]} */
  const around = [];
  let element = /** @type {HTMLElement | null} */ (document.activeElement);
  for (; element && element !== document.body; element = element.parentElement) around.push(element);
  return () => {
    if (document.activeElement !== document.body || around[0]?.isConnected) return;
    // Not a neighbouring button, which one more Enter would press.
    const heir = around.find((candidate) => candidate.isConnected);
    if (heir && heir.tabIndex < 0) heir.tabIndex = -1;
    heir?.focus({ preventScroll: true });
  };
}

/**
 * A handler for `oninput` that passes the control's text.
 * @param {(text: string) => void} use
 */
export const withText = (use) => (/** @type {Event} */ event) =>
  use(/** @type {HTMLInputElement} */ (event.target).value);

/**
 * A handler for `onsubmit` that passes the text of one control.
 * @param {string} name
 * @param {(text: string, form: HTMLFormElement) => unknown} use
 */
export const withField = (name, use) => (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  use(String(new FormData(form).get(name)).trim(), form);
};
