// Builds and updates elements. A string only ever becomes a text node or an attribute's value.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// update gives parent these children, but keeps the nodes that it already has
// where it can, so that focus, typing and selection outlive a refresh.
export function update(parent, ...children) {
  patchChildren(parent, h("div", {}, children));
}

// A node is known by its data-key, or else by its place among those of its kind.
function byIdentity(parent) {
  const nodes = new Map(), seen = new Map();
  for (const node of parent.childNodes) {
    const kind = `${node.nodeName} ${node.dataset?.key ?? ""}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    nodes.set(`${seen.get(kind)} ${kind}`, node);
  }
  return nodes;
}

function patchChildren(parent, model) {
  const present = byIdentity(parent), wanted = byIdentity(model);
  for (const [identity, node] of present) {
    if (!wanted.has(identity)) node.remove();
  }
  let next = parent.firstChild;
  for (const [identity, fresh] of wanted) {
    const node = present.get(identity) ?? fresh;
    if (node !== fresh) patch(node, fresh);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patch(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data) node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  // What was typed hides the value attribute, as after the browser's Back.
  if (node instanceof HTMLInputElement && node.value !== model.value) node.value = model.value;
  patchChildren(node, model);
}
