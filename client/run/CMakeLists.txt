# `muster run`.
