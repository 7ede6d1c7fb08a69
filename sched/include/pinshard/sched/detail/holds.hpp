// Looks for a kind of type inside the standard wrappers and containers.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <array>
#include <cstddef>
#include <expected>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace pinshard::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Parts>
inline constexpr bool is_a<Template<Parts...>, Template> = true;

template <class T, template <class...> class... Templates>
concept one_of = (is_a<T, Templates> || ...);

/// The sole owner of what its template arguments name. Containers and their adaptors are known by
/// their members, which spares us their headers.
template <class T>
concept owner_of_its_parts =
    one_of<T, result, std::expected, std::optional, std::pair, std::tuple, std::unique_ptr,
           std::variant> ||
    requires { typename T::allocator_type; } || requires { typename T::container_type; };

template <template <class> class Kind, class T>
inline constexpr bool has_part = false;

/// Whether `Kind<X>::value` is true of T, or of anything that it owns at any depth.
template <template <class> class Kind, class T, class Bare = std::remove_cv_t<T>>
inline constexpr bool is_or_holds = Kind<Bare>::value || has_part<Kind, Bare>;

template <template <class> class Kind, template <class...> class Owner, class... Parts>
  requires owner_of_its_parts<Owner<Parts...>>
inline constexpr bool has_part<Kind, Owner<Parts...>> =
    (is_or_holds<Kind, std::remove_all_extents_t<Parts>> || ...);
template <template <class> class Kind, class T, std::size_t Size>
inline constexpr bool has_part<Kind, std::array<T, Size>> = is_or_holds<Kind, T>;

}  // namespace pinshard::detail
