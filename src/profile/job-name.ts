/** The last part of the path that says something once dates, part numbers and extensions are gone. */
export function nameFrom(path: string): string {
  const stems = path.split(/[\\/]/).map((part) =>
    part
      .replace(/\..*|^part-.*|^\w+=.*|(19|20)\d\d[-_]?\d\d[-_]?\d\d.*/gs, '')
      .replace(/[^\p{L}\p{N}_]+/gu, '-')
      .slice(0, 60)
      .replace(/^[-_]+|[-_]+$/g, ''),
  );
  return stems.findLast(Boolean) ?? 'job';
}
