// Runs in the page's own world, before its scripts, and fits the platform to virtual time. No protection rests on it.
(() => {
  // Frames follow the wall clock, so virtual time would run out before an animation frame came.
  const {setTimeout, clearTimeout, fetch, Request, reportError} = window;
  const now = performance.now.bind(performance);
  let callbacks = new Map(), last = 0, timer = null;
  const frame = () => {
    const time = now();
    timer = null;
    for (const id of [...callbacks.keys()]) {
      const callback = callbacks.get(id);
      if (callbacks.delete(id)) try { callback(time); } catch (error) { reportError(error); }
    }
  };
  window.requestAnimationFrame = callback => {
    callbacks.set(++last, callback);
    timer ??= setTimeout(frame, 16);
    return last;
  };
  window.cancelAnimationFrame = id => void callbacks.delete(id);
  window.requestIdleCallback = callback => setTimeout(() => {
    const end = now() + 50;
    let calls = 0;  // virtual time stands still within a task
    callback({didTimeout: false, timeRemaining: () => Math.max(0, end - now() - ++calls / 100)});
  }, 1);
  window.cancelIdleCallback = id => clearTimeout(id);

  // Both of these would wait for a frame. Routers do without view transitions where there are none.
  delete Document.prototype.startViewTransition;
  const {animate} = Element.prototype;
  Element.prototype.animate = function (...given) {
    const animation = animate.apply(this, given), {endTime} = animation.effect.getComputedTiming();
    if (endTime < Infinity) setTimeout(() => {
      if (animation.playState == "idle" || animation.playState == "paused") return;
      animation.finish();
      animation.dispatchEvent(new Event("finish"));
    }, endTime);
    return animation;
  };

  // The observers of layout need real frames too, and Chromium may draw none under virtual time. These poll instead.
  class LayoutObserver {
    #callback; #measure; #states = new Map(); #timer = null;
    constructor(callback, measure) { this.#callback = callback; this.#measure = measure; }
    observe(target) {
      if (!(target instanceof Element)) throw new TypeError("Only an element can be observed.");
      if (!this.#states.has(target)) this.#states.set(target, null), this.#checkIn(16);
    }
    unobserve(target) { this.#states.delete(target); }
    disconnect() { this.#states.clear(); }
    takeRecords() { return []; }
    #checkIn(delay) {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => {
        const entries = [];
        for (const [target, before] of this.#states) {
          const [state, entry] = this.#measure.call(this, target);
          if (state !== before) this.#states.set(target, state), entries.push({target, ...entry});
        }
        if (this.#states.size) this.#checkIn(250);
        if (entries.length) this.#callback.call(this, entries, this);
      }, delay);
    }
  }
  window.IntersectionObserver = class IntersectionObserver extends LayoutObserver {
    constructor(callback, {root = null, rootMargin = "0px", threshold = 0} = {}) {
      super(callback, intersection);
      const thresholds = [threshold].flat().sort((a, b) => a - b);
      for (const [name, value] of Object.entries({root, rootMargin: rootMargin || "0px", thresholds})) {
        Object.defineProperty(this, name, {value});
      }
    }
  };
  window.ResizeObserver = class ResizeObserver extends LayoutObserver {
    constructor(callback) { super(callback, size); }
  };
  function intersection(target) {
    const box = target.getBoundingClientRect();
    const view = this.root?.getBoundingClientRect?.() ?? new DOMRect(0, 0, innerWidth, innerHeight);
    const [a, b = a, c = a, d = b] = this.rootMargin.trim().split(/\s+/);
    const [top, right, bottom, left] = [a, b, c, d].map(
      (margin, side) => parseFloat(margin) * (margin.endsWith("%") ? [view.height, view.width][side % 2] / 100 : 1));
    const bounds = new DOMRect(view.x - left, view.y - top, view.width + left + right, view.height + top + bottom);
    const x = Math.max(box.x, bounds.x), width = Math.min(box.right, bounds.right) - x;
    const y = Math.max(box.y, bounds.y), height = Math.min(box.bottom, bounds.bottom) - y;
    const isIntersecting = width >= 0 && height >= 0 && target.getClientRects().length > 0;
    const area = box.width * box.height, intersectionRatio = !isIntersecting ? 0 : area ? width * height / area : 1;
    const intersectionRect = isIntersecting ? new DOMRect(x, y, width, height) : new DOMRect();
    return [
      isIntersecting && this.thresholds.filter(threshold => threshold <= intersectionRatio).length,
      {isIntersecting, intersectionRatio, intersectionRect, boundingClientRect: box, rootBounds: bounds, time: now()},
    ];
  }
  function size(target) {
    const style = getComputedStyle(target), box = target.getBoundingClientRect();
    const [top, right, bottom, left] = ["Top", "Right", "Bottom", "Left"].map(
      side => parseFloat(style["padding" + side]) || 0);
    const width = Math.max(0, target.clientWidth - left - right);
    const height = Math.max(0, target.clientHeight - top - bottom);
    const content = [{inlineSize: width, blockSize: height}];
    return [`${width} ${height}`, {
      contentRect: new DOMRect(left, top, width, height),
      contentBoxSize: content,
      devicePixelContentBoxSize: content,
      borderBoxSize: [{inlineSize: box.width, blockSize: box.height}],
    }];
  }

  // Virtual time stands still within a task, so a loop that waits for the clock would never end.
  let reads = 0, lastRead = 0, skew = 0;
  const ticking = clock => () => {
    const time = now();
    if (time != lastRead) lastRead = time, reads = 0;
    else if (++reads % 1000 == 0) skew++;
    return clock() + skew;
  };
  performance.now = ticking(now);
  const today = Date.now = ticking(Date.now);
  window.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (target, given, subclass) => Reflect.construct(target, given.length ? given : [today()], subclass),
  });

  // Virtual time waits for requests, but not for work on other threads. So make idle requests while there is any.
  let working = 0, isWaiting = false;
  const waitUrl = location.origin + "/.crawlhouse-wait";
  const wait = async () => {
    try { for (let n = 0; working && n < 300; n++) await fetch(waitUrl); } catch {}
    isWaiting = false;
  };
  const begin = () => {
    let isOver = false;
    working++;
    if (!isWaiting) isWaiting = true, setTimeout(wait, 1);
    return () => { if (!isOver) isOver = true, working--; };
  };
  const track = (owner, names) => {
    for (const name of names) {
      const method = owner && Object.getOwnPropertyDescriptor(owner, name)?.value;
      if (typeof method != "function") continue;
      owner[name] = function (...given) {
        const result = method.apply(this, given);
        if (result instanceof Promise) {
          const end = begin();
          result.then(end, end);
        } else if (result instanceof IDBOpenDBRequest || result instanceof IDBTransaction) {
          const end = begin();
          for (const type of ["success", "error", "blocked", "complete", "abort"]) {
            result.addEventListener(type, event => event.target == result && end());
          }
        }
        return result;
      };
    }
  };
  for (const name of [
    "Blob", "Cache", "CacheStorage", "CookieStore", "FileSystemDirectoryHandle", "FileSystemFileHandle", "IDBDatabase",
    "IDBFactory", "StorageBucketManager", "StorageManager", "SubtleCrypto",
  ]) track(window[name]?.prototype, Object.keys(window[name]?.prototype ?? {}));
  track(window.LockManager?.prototype, ["query"]);
  track(WebAssembly, ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]);

  // The DevTools protocol does not tell a beacon that is sent by fetch() from a request for data.
  window.fetch = function (resource, options) {
    if (!(options?.keepalive ?? resource?.keepalive)) return fetch.apply(window, arguments);
    const detail = URL.parse(resource instanceof Request ? resource.url : resource, document.baseURI)?.href;
    dispatchEvent(new CustomEvent("crawlhouse-beacon", {detail}));
    return Promise.reject(new TypeError("Failed to fetch"));
  };
})();
