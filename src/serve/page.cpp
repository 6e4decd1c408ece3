#include "serve/page.h"
#include "support/embed.h"

EMBED(page_html, "index.html");
EMBED(page_script, "app.js");
EMBED(page_style, "app.css");
EMBED(page_licences, "licences.txt");

namespace clrscope::serve {

std::optional<PageFile> find_page_file(std::string_view name) {
    if (name.empty()) {
        return PageFile{page_html, "text/html; charset=utf-8"};
    }
    if (name == "app.js") {
        return PageFile{page_script, "text/javascript; charset=utf-8"};
    }
    if (name == "app.css") {
        return PageFile{page_style, "text/css; charset=utf-8"};
    }
    if (name == "licences.txt") {
        return PageFile{page_licences, "text/plain; charset=utf-8"};
    }
    return std::nullopt;
}

} // namespace clrscope::serve
