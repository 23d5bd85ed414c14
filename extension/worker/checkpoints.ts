export interface Checkpoint {
  readonly length: number;
  /** Taken where the user may go back to. Others serve only the reply at hand. */
  readonly isLandmark: boolean;
  readonly state: Uint8Array;
}

export const LANDMARK_LIMIT = 8;
const RECENT_LIMITS = {
  /** Enough to get back before the last two prefill passes, to the reply's start, or to the end of its reasoning. */
  sent: 3,
  /** Enough to get back before the open editor's lines, which come last and change as the user moves about. */
  unsent: 10,
};

/** Adds the newest checkpoint, and keeps the set bounded. */
export function withCheckpoint(
  checkpoints: readonly Checkpoint[],
  added: Checkpoint,
  isUnsent = false,
): Checkpoint[] {
  const all = [...checkpoints, added];
  const landmarks = all.filter(({ isLandmark }) => isLandmark);
  const recent = all
    .filter(({ isLandmark }) => !isLandmark)
    .slice(-RECENT_LIMITS[isUnsent ? "unsent" : "sent"]);
  const dropped = landmarks.length > LANDMARK_LIMIT ? leastMissed(landmarks) : undefined;
  return all.filter((checkpoint) =>
    checkpoint.isLandmark ? checkpoint !== dropped : recent.includes(checkpoint),
  );
}

/** The one whose loss costs the fewest tokens. The first and the latest two are the likeliest to be wanted. */
function leastMissed(landmarks: readonly Checkpoint[]): Checkpoint | undefined {
  const losses = landmarks.slice(1, -2).map((checkpoint, index) => ({
    checkpoint,
    gap: (landmarks[index + 2]?.length ?? 0) - (landmarks[index]?.length ?? 0),
  }));
  return losses.sort((a, b) => a.gap - b.gap)[0]?.checkpoint;
}
