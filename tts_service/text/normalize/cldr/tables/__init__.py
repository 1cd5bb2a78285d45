"""A `LanguageTable` for each language. No native speaker has checked them."""
