import { useEffect, useState } from "preact/hooks";
import type { Transcript, TranscriptProps } from "./transcript.tsx";

let Loaded: typeof Transcript | undefined;

/** Markdown and highlighting are most of the panel's code, and the composer does not wait for them to start up. */
export function DeferredTranscript(props: TranscriptProps) {
  const [, setLoaded] = useState(false);
  useEffect(() => {
    void import("./transcript.tsx").then(({ Transcript }) => {
      Loaded = Transcript;
      setLoaded(true);
    });
  }, []);
  return Loaded ? <Loaded {...props} /> : <div class="transcript" />;
}
