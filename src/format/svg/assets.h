/* flamegraph.css and flamegraph.js, which the build turns into C. Neither may hold "]]>". */
#ifndef WALLPROF_FORMAT_SVG_ASSETS_H
#define WALLPROF_FORMAT_SVG_ASSETS_H

extern const char flamegraph_css[];
extern const char flamegraph_js[];

#endif
