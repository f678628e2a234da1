#include "layer/vulkan/memory.h"

#include <algorithm>
#include <map>

namespace dunnock::vulkan {

using gpu::Memory;

struct Allocator::Block {
    // The first gap that is large enough, or `size`.
    std::size_t find_gap(std::size_t bytes) const {
        if (bytes > size - taken_bytes) return size;
        std::size_t start = 0;
        for (const auto& [offset, end] : taken) {
            if (offset - start >= bytes) break;
            start = end;
        }
        return size - start >= bytes ? start : size;
    }

    LogicalDevice* device = nullptr;
    Memory kind = Memory::device;
    std::size_t size = 0;
    Owned<VkDeviceMemory> memory;
    Owned<VkBuffer> buffer;
    std::byte* host = nullptr;
    bool coherent = true;

    std::mutex mutex;
    std::map<std::size_t, std::size_t> taken;  // from each offset to its end
    std::size_t taken_bytes = 0;
};

namespace {

constexpr std::size_t least_block = 4 << 20, largest_shared_block = 64 << 20;
// No device asks for more, of offsets or of the ranges that are flushed.
constexpr std::size_t alignment = gpu::region_alignment;

class Piece final : public gpu::Buffer {
public:
    // The caller holds the block's mutex.
    Piece(std::shared_ptr<Allocator::Block> home, std::size_t offset, std::size_t bytes)
        : block(std::move(home)), start(offset) {
        size = bytes;
        handle = this;
        host = block->host != nullptr ? block->host + start : nullptr;
        block->taken[start] = start + size;
        block->taken_bytes += size;
    }

    ~Piece() override {
        if (driver_is_gone()) return;
        const std::lock_guard lock(block->mutex);
        block->taken.erase(start);
        block->taken_bytes -= size;
    }

    void flush(std::size_t offset, std::size_t bytes) const override {
        maintain(vk().FlushMappedMemoryRanges, offset, bytes);
    }
    void invalidate(std::size_t offset, std::size_t bytes) const override {
        maintain(vk().InvalidateMappedMemoryRanges, offset, bytes);
    }

    const std::shared_ptr<Allocator::Block> block;
    const std::size_t start;

private:
    void maintain(PFN_vkFlushMappedMemoryRanges function, std::size_t offset, std::size_t bytes) const {
        if (block->coherent || bytes == 0) return;
        const VkMappedMemoryRange range{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, *block->memory,
                                        start + offset - offset % alignment,
                                        round_up(offset % alignment + bytes, alignment)};
        block->device->check(function(block->device->handle, 1, &range), "flush memory");
    }
};

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                                visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
                                cached = visible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

// Gives the type, and what it was chosen for. The host reads memory that is not cached very slowly, so a device's own
// memory is mapped only where it is.
std::pair<std::uint32_t, VkMemoryPropertyFlags> choose_type(const Capabilities& device, std::uint32_t allowed,
                                                            Memory memory) {
    const auto choices = memory == Memory::staging ? std::array{cached, visible}
                                                   : std::array{device.discrete ? local : local | cached, local};
    for (const VkMemoryPropertyFlags wanted : choices) {
        for (std::uint32_t type = 0; type < device.memory.memoryTypeCount; ++type) {
            if ((allowed >> type & 1) != 0 && (device.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
                return {type, wanted};
        }
    }
    fail("{} has no memory for buffers", device.properties.deviceName);
}

}  // namespace

VkDescriptorBufferInfo part_of(const gpu::Buffer& buffer, std::size_t offset, std::size_t bytes) {
    const auto& piece = static_cast<const Piece&>(buffer);
    return {*piece.block->buffer, piece.start + offset, bytes};
}

std::shared_ptr<Allocator::Block> Allocator::add_block(std::size_t bytes, Memory memory) {
    const Capabilities& capabilities = device_.capabilities;
    const std::string action = format("allocate {} bytes", bytes);
    if (bytes > capabilities.largest_allocation ||
        blocks_.size() >= capabilities.properties.limits.maxMemoryAllocationCount)
        check(VK_ERROR_OUT_OF_DEVICE_MEMORY, action.c_str());

    auto block = std::make_shared<Block>();
    block->device = &device_, block->kind = memory, block->size = bytes;
    block->buffer = device_.create(vk().CreateBuffer, vk().DestroyBuffer,
                                   {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                    .size = bytes,
                                    .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                             VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                                   action.c_str());
    VkMemoryRequirements needs;
    vk().GetBufferMemoryRequirements(device_.handle, *block->buffer, &needs);
    const auto [index, chosen_for] = choose_type(capabilities, needs.memoryTypeBits, memory);
    const VkMemoryType& type = capabilities.memory.memoryTypes[index];
    if (needs.size > capabilities.memory.memoryHeaps[type.heapIndex].size)
        check(VK_ERROR_OUT_OF_DEVICE_MEMORY, action.c_str());
    block->memory =
        device_.create(vk().AllocateMemory, vk().FreeMemory,
                       {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, index}, action.c_str());
    device_.check(vk().BindBufferMemory(device_.handle, *block->buffer, *block->memory, 0), action.c_str());
    if ((chosen_for & visible) != 0) {
        void* host = nullptr;
        device_.check(vk().MapMemory(device_.handle, *block->memory, 0, VK_WHOLE_SIZE, 0, &host), action.c_str());
        block->host = static_cast<std::byte*>(host);
        block->coherent = !capabilities.baseline && (type.propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
    }
    blocks_.push_back(block);
    return block;
}

std::shared_ptr<gpu::Buffer> Allocator::allocate(std::size_t bytes, Memory memory) {
    bytes = round_up(std::max<std::size_t>(bytes, 1), alignment);
    const std::lock_guard lock(mutex_);
    blocks_.remove_if([](const auto& block) { return block.expired(); });
    std::size_t held = 0;
    for (const auto& known : blocks_) {
        const std::shared_ptr<Block> block = known.lock();
        // A larger one is for one buffer, so that no small one keeps it from being freed.
        if (!block || block->kind != memory || block->size > largest_shared_block) continue;
        held += block->size;
        const std::lock_guard block_lock(block->mutex);
        if (const std::size_t gap = block->find_gap(bytes); gap < block->size)
            return std::make_shared<Piece>(block, gap, bytes);
    }
    const std::size_t usual = std::clamp(round_up(held / 4, least_block), least_block, largest_shared_block);
    return std::make_shared<Piece>(add_block(std::max(bytes, usual), memory), 0, bytes);
}

std::shared_ptr<const gpu::Buffer> Allocator::borrow(void* handle, std::size_t bytes) const {
    const auto* piece = static_cast<const Piece*>(handle);
    require(piece->block->device == &device_, "the tensor is on another device, or on one that has been lost");
    require(bytes <= piece->size, "the tensor's shape needs {} bytes, but it has {}", bytes, piece->size);
    return {std::shared_ptr<void>(), piece};
}

}  // namespace dunnock::vulkan
