#pragma once

// Threads, the locks that they take and the exceptions that they throw.

#include "clr/bcl/blocking.h"

namespace clrscope::clr::bcl {

inline constexpr Static kCurrentTask{class_name(Role::Task), "t_currentTask"};
constexpr std::string_view kThreadName = "_name";
constexpr std::string_view kThreadManagedId = "_managedThreadId";
constexpr std::string_view kThreadJoinEvent = "_joinEvent";
constexpr std::string_view kEventHandle = "_waitHandle";

constexpr std::string_view kLockState = "_state"; // its lowest bit tells that it is held
constexpr unsigned kLockWaiterShift = 7;
constexpr std::string_view kLockOwner = "_owningThreadId";
constexpr std::string_view kLockRecursion = "_recursionCount";
// A Lock that has this field names its owner by the managed id, and otherwise by the OS id.
constexpr std::string_view kLockWaitEvent = "_waitEventOrCondition";

constexpr std::array<std::string_view, 4> kReaderWriterWaiters{
    "_numReadWaiters", "_numWriteWaiters", "_numUpgradeWaiters", "_numWriteUpgradeWaiters"};
constexpr std::string_view kReaderWriterId = "_lockID";
constexpr std::string_view kReaderWriterWriter = "_writeLockOwnerId";
constexpr std::string_view kReaderWriterUpgrader = "_upgradeLockOwnerId";
constexpr std::string_view kReaderWriterOwners = "_owners";
constexpr uint64_t kReaderCountMask = 0x0FFFFFFF;
// Each thread's list of the locks that it reads.
inline constexpr Static kReadCounts{kReaderWriterType, "t_rwc"};
constexpr std::string_view kReadCountLock = "lockID";
constexpr std::string_view kReadCountDepth = "readercount";
constexpr std::string_view kReadCountNext = "next";

constexpr std::string_view kSemaphoreFree = "m_currentCount";
constexpr std::string_view kSemaphoreLimit = "m_maxCount";
constexpr std::string_view kSemaphoreWaiters = "m_waitCount";
constexpr std::string_view kSemaphoreFirstAsync = "m_asyncHead";
constexpr std::string_view kSemaphoreNextAsync = "Next";

constexpr std::string_view kExceptionMessage = "_message";
constexpr std::string_view kExceptionResult = "_HResult";
constexpr std::string_view kExceptionTrace = "_stackTrace";
constexpr std::string_view kExceptionEarlierTrace = "_remoteStackTraceString";
constexpr std::string_view kExceptionInner = "_innerException";
constexpr std::string_view kAggregateInner = "_innerExceptions";

} // namespace clrscope::clr::bcl
