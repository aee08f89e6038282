// The built-in master's only page. It lists a sandbox at the address that Mesos's own web UI has for one.

async function showSandbox() {
  const [heading, list, note] = ['h1', 'ul', 'p'].map((tag) => /** @type {Element} */ (document.querySelector(tag)));
  const [, base, framework, task, folder = ''] =
    location.hash.match(/^(#\/agents\/[^/]*\/frameworks\/([^/]+)\/executors\/([^/]+)\/browse)(\/.*)?$/) ?? [];
  if (!base) return;
  const path = decodeURIComponent(`/frameworks/${framework}/executors/${task}/runs/latest${folder}`);
  heading.textContent = decodeURIComponent(task + folder);
  const response = await fetch(`files/browse?${new URLSearchParams({ path })}`);
  /** @type {{path: string, size: number, mode: string}[]} */
  const files = response.ok ? await response.json() : [];
  note.textContent = response.ok ? '' : 'This sandbox is gone, or has not been made yet.';
  const items = files.sort((a, b) => a.path.localeCompare(b.path)).map((file) => {
    const name = file.path.slice(file.path.lastIndexOf('/') + 1);
    const isFolder = file.mode.startsWith('d');
    const [item, link] = [document.createElement('li'), document.createElement('a')];
    link.textContent = isFolder ? `${name}/` : name;
    link.href = isFolder
      ? `${base}${folder}/${encodeURIComponent(name)}`
      : `files/download?${new URLSearchParams({ path: file.path })}`;
    item.append(link, isFolder ? '' : ` (${file.size} bytes)`);
    return item;
  });
  list.replaceChildren(...items);
}

addEventListener('hashchange', showSandbox);
showSandbox();
