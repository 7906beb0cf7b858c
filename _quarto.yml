# `make site` renders this from a copy of nbs/ and tools/theme/, laid side by side. It expands the patterns
# below, so a new notebook joins the book by its number.
project:
  type: book
  output-dir: _docs
  resources: [katex]

book:
  title: mixlit
  subtitle: Clustering distributions by mixtures of processes
  author: The mixlit developers
  output-file: mixlit
  favicon: favicon.svg
  search: true
  page-navigation: true
  sidebar:
    tools:
      - { icon: file-pdf, href: mixlit.pdf, text: The book as a PDF }
  chapters:
    - index.ipynb
    - 0*.ipynb
    - part: The paper
      chapters: [1*.ipynb]
    - part: In practice
      chapters: [2*.ipynb]
    - part: Reference
      chapters: [3*.ipynb]
    - references.qmd

lang: en
bibliography: references.bib
filters:
  - { at: pre-ast, path: book.lua }

format:
  html:
    theme: [default, book.scss]
    html-math-method: { method: katex, url: katex/ }
    highlight-style: a11y
    code-summary: Code of the figure
    code-copy: hover
    toc-depth: 3
  typst:
    papersize: a4
    citeproc: true
    syntax-highlighting: idiomatic
    template-partials: [typst-show.typ]
