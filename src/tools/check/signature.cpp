#include "tools/check/signature.hpp"

#include <algorithm>
#include <span>

namespace chorus::tools {

Signature::Signature(const Datatype& type, Count bytes) {
    if (type.size() == 0) return;
    const ByPart<Signature> parts = for_each_part<Signature>(type, of_element);
    for (const Datatype* part = &type;;) {
        append(parts.at(part), bytes / part->size());
        bytes %= part->size();
        if (bytes == 0 || part->basic() != nullptr) return;
        for (const Datatype::Piece& piece : part->pieces()) {
            part = piece.type.get();
            const Count elements = piece.blocks * piece.length;
            if (bytes < elements * part->size()) break;
            append(parts.at(part), elements);
            bytes -= elements * part->size();
        }
    }
}

Signature Signature::of_element(const Datatype& type, const ByPart<Signature>& parts) {
    Signature element;
    if (const BasicType* basic = type.basic()) {
        element.bytes_ = basic->size;
        element.hash_ = mix(0, static_cast<std::uint64_t>(basic->id));
        element.shift_ = 0x9e3779b97f4a7c15;
        element.start_[element.stretches_++] = {basic->id, 1};
        element.untyped_ = basic->id == Basic::byte || basic->id == Basic::packed;
    }
    for (auto piece = type.pieces().begin(); piece != type.pieces().end();) {
        // A struct may have millions of pieces, all of one type.
        const Datatype& inner = *piece->type;
        Count elements = 0;
        for (; piece != type.pieces().end() && piece->type.get() == &inner; ++piece)
            elements += piece->blocks * piece->length;
        element.append(parts.at(&inner), elements);
    }
    return element;
}

void Signature::append(Signature more, Count times) {
    for (; times > 0; times /= 2) {
        if (times % 2 != 0) append_once(more);
        if (times > 1) more.append_once(Signature(more));
    }
}

void Signature::append_once(const Signature& more) {
    bytes_ += more.bytes_;
    hash_ = hash_ * more.shift_ + more.hash_;
    shift_ *= more.shift_;
    untyped_ |= more.untyped_;
    for (const Stretch& next : std::span(more.start_).first(more.stretches_)) {
        if (goes_on_) break;
        if (stretches_ > 0 && start_[stretches_ - 1].type == next.type) {
            start_[stretches_ - 1].values += next.values;
        } else if (stretches_ < start_.size()) {
            start_[stretches_++] = next;
        } else {
            goes_on_ = true;
        }
    }
    goes_on_ |= more.goes_on_;
}

std::string Signature::spelled() const {
    std::string words;
    for (const Stretch& stretch : std::span(start_).first(stretches_))
        words += text("{}{} {}", words.empty() ? "" : ", ", stretch.values, name_of(stretch.type));
    return words.empty() ? "nothing" : goes_on_ ? text("{}, ... ({} bytes)", words, bytes_) : words;
}

}  // namespace chorus::tools
