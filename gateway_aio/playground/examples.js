export const EXAMPLES = {
  Agent:
    "Good news, I found your booking. Your flight leaves on March 14 at 7:45 a.m., and the " +
    "total comes to $1,247.50. Would you like me to send the receipt?",
  Markdown:
    "## Before you leave\n\n1. **Lock** the back door.\n2. Set the heating to 16°C.\n" +
    "3. Leave the key with Dr. Okafor at [the clinic](https://example.com).",
  Story:
    "The lighthouse had been dark for eleven years, so nobody believed the ferryman when he " +
    "said that he had seen it shine. But on the following night, half the village stood on the " +
    "harbour wall and waited. Just after midnight, the lamp began to turn.",
};
