// The faults of a page's layout, for layout.py. Code, output and whatever has data-pans may scroll sideways.
() => {
  const root = document.documentElement;
  const faults = root.scrollWidth > root.clientWidth ? [`The page is ${root.scrollWidth} px wide.`] : [];
  const checked = (element) => element.checkVisibility() && !element.closest("pre, select, textarea, [data-pans]");

  // Whether the screen, or anything round the element that clips, leaves part of the box unseen.
  function cut(box, element) {
    const beyond = (left, right) => box.width > 0 && (box.left < left - 1 || box.right > right + 1);
    for (let outer = element; outer !== document.body; outer = outer.parentElement) {
      const { left, right, width } = outer.getBoundingClientRect();
      if (width <= 1) return false;
      const style = getComputedStyle(outer);
      const ellipsis = style.textOverflow === "ellipsis" && outer.scrollWidth > outer.clientWidth;
      const end = ellipsis ? right - parseFloat(style.paddingRight) - parseFloat(style.fontSize) : right;
      if (style.overflowX !== "visible" && beyond(left, end)) return true;
    }
    return beyond(0, root.clientWidth);
  }

  // A number that stands alone, and not the digits of a name.
  const NUMBER = /(?<![\w./:+~…-])[-−+$]?\d+(?:[.,]\d+)*%?(?![\w/:+~…-]|[.,]\d)/g;
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (!checked(text.parentElement)) continue;
    for (const { 0: number, index } of text.data.matchAll(NUMBER)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + number.length);
      const lines = [...range.getClientRects()].filter((box) => box.width > 0);
      const where = `${number} in "${text.data.trim().slice(0, 40)}"`;
      if (lines.some((box) => cut(box, text.parentElement))) faults.push(`${where} is cut off.`);
      else if (lines.some((box) => box.top >= lines[0].bottom - 1)) faults.push(`${where} is split over lines.`);
    }
  }
  for (const plot of document.querySelectorAll("svg, img")) {
    if (checked(plot) && cut(plot.getBoundingClientRect(), plot.parentElement)) {
      faults.push(`The plot "${plot.getAttribute("aria-label") ?? plot.getAttribute("alt")}" does not fit.`);
    }
  }
  return [...new Set(faults)].slice(0, 12);
};
