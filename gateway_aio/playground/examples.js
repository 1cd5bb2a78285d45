// Example texts, and the buttons that put them in the editor.

const EXAMPLES = {
  Agent:
    "Good news, I found your booking. Your flight leaves on March 14 at 7:45 a.m., and the " +
    "total comes to $1,247.50. Would you like me to send the receipt?",
  Markdown:
    "## Before you leave\n\n1. **Lock** the back door.\n2. Set the heating to 16°C.\n" +
    "3. Leave the key with Dr. Okafor at [the clinic](https://example.com).",
  SSML:
    '<speak>Your code is <say-as interpret-as="characters">A7K</say-as>. <break time="600ms"/>\n' +
    '<prosody rate="slow">Please keep it safe.</prosody></speak>',
  Story:
    "The lighthouse had been dark for eleven years, so nobody believed the ferryman when he " +
    "said that he had seen it shine. But on the following night, half the village stood on the " +
    "harbour wall and waited. Just after midnight, the lamp began to turn.",
};

/** An example never costs the user's own text: undo brings it back, and so does a button. */
export function offerExamples(group, editor) {
  let ownText = "";
  const own = addButton("Mine", () => ownText);
  own.hidden = true;
  for (const [name, text] of Object.entries(EXAMPLES)) addButton(name, () => text);
  editor.value ||= EXAMPLES.Agent;

  function addButton(name, text) {
    const button = Object.assign(document.createElement("button"), { className: "chip" });
    button.textContent = name;
    button.onclick = () => {
      if (editor.value.trim() && !Object.values(EXAMPLES).includes(editor.value)) {
        ownText = editor.value;
        own.hidden = false;
      }
      editor.focus();
      editor.select();
      // Setting `value` would clear the undo history.
      document.execCommand("insertText", false, text());
      button.focus();
    };
    return group.appendChild(button);
  }
}
