- id: xdpp-fmt
  name: xdpp fmt
  description: Lays policies out in the one layout.
  entry: xdpp fmt
  language: python
  files: \.xdpp$

- id: xdpp-check
  name: xdpp check
  description: Finds errors in policies, runs their tests and proves their assertions.
  entry: xdpp check
  language: python
  files: \.xdpp$
