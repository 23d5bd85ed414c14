import type { Card, CardAction } from "../../core/state.ts";

/** A card as the host holds it, with what each button does. */
export interface LiveCard extends Omit<Card, "actions"> {
  readonly actions: readonly LiveAction[];
}

export interface LiveAction extends Omit<CardAction, "id"> {
  readonly run: () => unknown;
}

export function drawn(card: LiveCard): Card {
  return {
    ...card,
    actions: card.actions.map(({ run, ...action }) => ({ ...action, id: idOf(card, action.label) })),
  };
}

/** Nothing, if the button has gone since it was drawn. */
export function actionWith(id: string, cards: readonly LiveCard[]): LiveAction | undefined {
  return cards.flatMap((card) => card.actions.filter(({ label }) => idOf(card, label) === id))[0];
}

function idOf({ key }: LiveCard, label: string): string {
  return `${key}: ${label}`;
}
