version: v2
lint:
  use: [STANDARD]
breaking:
  use: [FILE]
  # The first release had no go_package. Go code made with an M flag keeps its own.
  except: [FILE_SAME_GO_PACKAGE]
