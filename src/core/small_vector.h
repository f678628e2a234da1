#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <utility>

namespace dunnock {

// A vector of plain data that holds its first few items in itself, and so seldom allocates.
// Unlike std::vector's, its items move when it does.
template <typename T, std::uint32_t few>
class SmallVector {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    using value_type = T;

    SmallVector() {}  // NOLINT(modernize-use-equals-default): with that, `{}` would clear the storage
    SmallVector(std::initializer_list<T> items) { append({items.begin(), items.size()}); }
    SmallVector(const SmallVector& other) { append({other.data(), other.size()}); }
    SmallVector(SmallVector&& other) noexcept { take(other); }
    SmallVector& operator=(const SmallVector& other) {
        if (this != &other) clear(), append({other.data(), other.size()});
        return *this;
    }
    SmallVector& operator=(SmallVector&& other) noexcept {
        if (this != &other) free(), take(other);
        return *this;
    }
    ~SmallVector() { free(); }

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* data() { return items_; }
    const T* data() const { return items_; }
    T* begin() { return items_; }
    const T* begin() const { return items_; }
    T* end() { return items_ + size_; }
    const T* end() const { return items_ + size_; }
    T& operator[](std::size_t index) { return items_[index]; }
    const T& operator[](std::size_t index) const { return items_[index]; }
    T& back() { return items_[size_ - 1]; }
    const T& back() const { return items_[size_ - 1]; }

    void push_back(T item) {
        if (size_ == capacity_) grow(1);
        items_[size_++] = item;
    }
    // The items must be another container's.
    void insert(T* position, const T* first, const T* last) {
        const std::size_t at = position - items_, count = last - first;
        if (count > capacity_ - size_) grow(count);
        if (at < size_) std::memmove(items_ + at + count, items_ + at, (size_ - at) * sizeof(T));
        for (std::size_t i = 0; i < count; ++i) items_[at + i] = first[i];
        size_ += static_cast<std::uint32_t>(count);
    }
    void erase(T* position) { std::copy(position + 1, end(), position), --size_; }
    // Keeps the first `count` items.
    void truncate(std::size_t count) { size_ = static_cast<std::uint32_t>(count); }
    void clear() { size_ = 0; }

private:
    T* own() { return reinterpret_cast<T*>(storage_); }
    void append(std::span<const T> items) {
        for (const T& item : items) push_back(item);
    }
    void free() {
        if (capacity_ > few) ::operator delete(items_);
    }
    void take(SmallVector& other) {
        size_ = std::exchange(other.size_, 0), capacity_ = std::exchange(other.capacity_, few);
        items_ = capacity_ > few ? std::exchange(other.items_, other.own()) : own();
        for (std::size_t i = 0; capacity_ == few && i < size_; ++i) items_[i] = other.items_[i];
    }
    [[gnu::noinline]] void grow(std::size_t more) {
        const std::size_t capacity = size_ + std::max<std::size_t>(more, capacity_);
        auto* items = static_cast<T*>(::operator new(capacity * sizeof(T)));
        std::memcpy(items, items_, size_ * sizeof(T));
        free();
        items_ = items, capacity_ = static_cast<std::uint32_t>(capacity);
    }

    T* items_ = own();
    std::uint32_t size_ = 0, capacity_ = few;
    alignas(T) std::byte storage_[few * sizeof(T)];
};

}  // namespace dunnock
