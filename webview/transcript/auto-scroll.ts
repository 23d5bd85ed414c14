import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { onUpdate } from "../host.ts";

const AT_END_PIXELS = 4;

/** Keeps the end of growing content in view, until the user scrolls up, and again once they are back. */
export function useFollowing() {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [following, setFollowing] = useState(true);
  const follow = () => scroller.current?.scrollTo({ top: scroller.current.scrollHeight });

  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box || !content.current) return undefined;
    let pinned = true;
    let lastTop = 0;
    const pin = (value: boolean) => setFollowing((pinned = value));
    const notePosition = () => {
      if (box.scrollHeight - box.scrollTop - box.clientHeight <= AT_END_PIXELS) {
        pin(true);
      } else if (box.scrollTop < lastTop) pin(false);
      // The browser holds the position as items arrive above it, but not at the very top.
      if (box.scrollTop === 0 && box.querySelector(".earlier")) box.scrollTop = 1;
      lastTop = box.scrollTop;
    };
    const observer = new ResizeObserver(() => {
      // A scroll's event may come after this, and must not be undone.
      notePosition();
      if (pinned) follow();
      lastTop = box.scrollTop;
    });
    observer.observe(box);
    observer.observe(content.current);
    box.addEventListener("scroll", notePosition);
    // What the user unfolds stays where it is, and does not push its own heading out of view.
    box.addEventListener(
      "click",
      ({ target }) => {
        if (target instanceof Element && target.closest("[aria-expanded=false]")) pin(false);
      },
      { capture: true },
    );
    const unsubscribe = onUpdate((update) => {
      if (update.type === "activity" && update.activity.phase === "starting") follow();
    });
    return () => {
      observer.disconnect();
      unsubscribe();
    };
  }, []);

  return { scroller, content, following, follow };
}
