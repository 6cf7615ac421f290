"""The Textual app. It reads run folders and starts commands, and never imports torch."""
