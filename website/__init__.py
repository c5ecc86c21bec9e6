"""The course, the gallery and the manual as one static site. `make site` builds it."""
