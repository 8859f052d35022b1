// Finds and makes the page's elements.

function byId(id) {
  return document.getElementById(id);
}

/** Makes an element. A child that is a string stays text, whatever markup a user's label holds. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Gives the present value of one of the page's colours, such as "--text". */
function pageColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** What stands in a dark scheme for the figures' black, their pale grey and their two blues. */
const DARK_COLOURS = { "#000000": "#E6E6E6", "#BBBBBB": "#555555", "#0072B2": "#6CC0FF", "#56B4E9": "#2B6F96" };

/** Gives a figure's colour as it shows best in the present scheme. */
function inScheme(colour) {
  return darkScheme.matches ? (DARK_COLOURS[colour] ?? colour) : colour;
}
