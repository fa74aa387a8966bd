/* The data that the web page asks for. page/api.js describes it; it changes with the page. */
#pragma once

#include "net/serve_exchange.h"

answer_function answer_page_origin, answer_page_timeline, answer_page_view;
