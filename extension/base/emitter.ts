/** VS Code's `Disposable` has this shape, so the editor can hold the core's subscriptions among its own. */
export interface Disposable {
  dispose(): void;
}

/** A typed event, for code that cannot use VS Code's `EventEmitter`. */
export class Emitter<Event = void> {
  readonly #listeners = new Set<(event: Event) => void>();

  readonly subscribe = (listener: (event: Event) => void): Disposable => {
    this.#listeners.add(listener);
    return { dispose: () => this.#listeners.delete(listener) };
  };

  fire(event: Event): void {
    for (const listener of this.#listeners) listener(event);
  }
}
