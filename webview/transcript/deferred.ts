import { useEffect, useState } from "preact/hooks";
import type { Transcript } from "./transcript.tsx";

/** Markdown and highlighting are most of the panel's code, so they start up only once the rest has been drawn. */
export function useDeferredTranscript(isDrawn: boolean): typeof Transcript | undefined {
  const [loaded, setLoaded] = useState<{ Transcript: typeof Transcript }>();
  useEffect(() => {
    if (isDrawn) void import("./transcript.tsx").then(({ Transcript }) => setLoaded({ Transcript }));
  }, [isDrawn]);
  return loaded?.Transcript;
}
