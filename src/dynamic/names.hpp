// Published names, which this user's processes on this machine can look up while their publisher runs.
#pragma once

#include <string>
#include <string_view>

namespace chorus {

void publish_name(std::string_view service, std::string_view port_name);
void unpublish_name(std::string_view service, std::string_view port_name);
void unpublish_all_names();
std::string look_up_name(std::string_view service);

}  // namespace chorus
