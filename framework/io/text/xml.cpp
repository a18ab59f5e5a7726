#include "io/text/xml.hpp"

#include <expat.h>

#include <exception>
#include <memory>

#include "core/messages.hpp"

namespace latdim::io {
namespace {

std::string_view remove_namespace(std::string_view name) { return name.substr(name.find(':') + 1); }

struct XmlState {
  XML_Parser parser;
  const XmlHandler& handler;
  std::string text;
  std::exception_ptr error;
};

/// An exception must not unwind through expat, which is written in C.
void run_callback(void* user_data, const auto& callback) {
  XmlState& state = *static_cast<XmlState*>(user_data);
  if (state.error) return;
  try {
    callback(state);
  } catch (...) {
    state.error = std::current_exception();
    XML_StopParser(state.parser, XML_FALSE);
  }
}

}  // namespace

std::string_view XmlElement::get_attribute(std::string_view attribute_name) const {
  for (const char* const* pair = attributes; *pair != nullptr; pair += 2) {
    if (remove_namespace(pair[0]) == attribute_name) return pair[1];
  }
  return {};
}

void parse_xml(std::string_view xml, const XmlHandler& handler, const std::string& source) {
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate(nullptr), XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  XmlState state{parser.get(), handler, {}, {}};
  XML_SetUserData(parser.get(), &state);
  XML_SetStartElementHandler(parser.get(), [](void* data, const char* name, const char** pairs) {
    run_callback(data, [&](XmlState& s) {
      s.text.clear();
      s.handler.start_element({remove_namespace(name), pairs});
    });
  });
  XML_SetEndElementHandler(parser.get(), [](void* data, const char* name) {
    run_callback(data, [&](XmlState& s) {
      if (s.handler.end_element) s.handler.end_element(remove_namespace(name), s.text);
    });
  });
  XML_SetCharacterDataHandler(parser.get(), [](void* data, const char* text, int size) {
    run_callback(data, [&](XmlState& s) { s.text.append(text, size); });
  });
  // A document type could define entities that expand the text past the size limits.
  XML_SetStartDoctypeDeclHandler(parser.get(),
                                 [](void* data, const char*, const char*, const char*, int) {
                                   XML_StopParser(static_cast<XmlState*>(data)->parser, XML_FALSE);
                                 });
  do {
    const std::string_view part = xml.substr(0, 1 << 24);
    xml.remove_prefix(part.size());
    if (XML_Parse(parser.get(), part.data(), static_cast<int>(part.size()), xml.empty()) ==
        XML_STATUS_OK)
      continue;
    if (state.error) std::rethrow_exception(state.error);
    throw_input_error("{}: the XML in it is corrupt ({})", source,
                      XML_ErrorString(XML_GetErrorCode(parser.get())));
  } while (!xml.empty());
}

}  // namespace latdim::io
