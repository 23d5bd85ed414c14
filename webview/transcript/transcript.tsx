import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Item } from "../../extension/editor/chat/protocol.ts";
import { IconButton } from "../controls.tsx";
import { ask } from "../host.ts";
import type { Trim } from "../state.ts";
import { useFollowing } from "./following.ts";
import { Note, Notice } from "./messages.tsx";
import { Prompt } from "./prompt.tsx";
import { Reply } from "./reply.tsx";
import { TurnActions } from "./turn-actions.tsx";

/** While the user follows the end, what lies further back than this is let go. */
const MOST_ITEMS = 120;

interface TranscriptProps {
  items: readonly Item[];
  busy: boolean;
  dispatch: (trim: Trim) => void;
}

export function Transcript({ items, busy, dispatch }: TranscriptProps) {
  const { scroller, content, following, follow } = useFollowing();
  const firstKey = items[0]?.key ?? 0;

  useEffect(() => {
    if (following && items.length > MOST_ITEMS) dispatch({ type: "trim", keep: MOST_ITEMS / 2 });
  }, [following, items.length]);

  const rows = items.map((item, index) => {
    const next = items[index + 1];
    const endsTurn = next ? next.turn !== item.turn : !busy;
    return <Row key={item.key} item={item} endsTurn={endsTurn} />;
  });

  return (
    <div class="transcript">
      <div ref={scroller} class="scroller" role="log" aria-label="Conversation" aria-live="off" tabIndex={0}>
        <div ref={content} class="items">
          {firstKey > 0 && <Earlier key={`before ${firstKey}`} before={firstKey} />}
          {rows}
        </div>
      </div>
      {!following && (
        <div class="to-end">
          <IconButton icon="arrow-down" label="Scroll to the end" onClick={follow} />
        </div>
      )}
    </div>
  );
}

/** An item that has not changed is not drawn again, so a token costs the same however much is above it. */
function Row({ item, endsTurn }: { item: Item; endsTurn: boolean }) {
  return useMemo(
    () => (
      <>
        {item.kind === "prompt" && <Prompt item={item} />}
        {item.kind === "reply" && <Reply item={item} />}
        {item.kind === "note" && <Note item={item} />}
        {item.kind === "notice" && <Notice item={item} />}
        {endsTurn && item.turn !== undefined && <TurnActions turn={item.turn} />}
      </>
    ),
    [item, endsTurn],
  );
}

/** Asks for the items before those shown, as it scrolls into view. */
function Earlier({ before }: { before: number }) {
  const button = useRef<HTMLButtonElement>(null);
  const load = () => ask({ type: "earlier", before });
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((sightings) => {
      if (sightings.some(({ isIntersecting }) => isIntersecting)) load();
    });
    if (button.current) observer.observe(button.current);
    return () => observer.disconnect();
  }, []);
  return (
    <button ref={button} class="link earlier" onClick={load}>
      Show earlier messages
    </button>
  );
}
