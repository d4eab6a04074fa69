# Shell completion, and the Debian package.
bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
dist_bashcompletion_DATA = packaging/bash/wallprof
dist_zshcompletion_DATA = packaging/zsh/_wallprof

EXTRA_DIST += packaging/make-deb
CLEANFILES += wallprof_*.deb

deb: all
	MAKE='$(MAKE)' $(srcdir)/packaging/make-deb '$(VERSION)' '$(abs_top_srcdir)'
