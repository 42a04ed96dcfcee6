! The same calls through each of the three Fortran bindings: see test_mpi_calls.py.
program calls
#if BINDING == 1
  use mpi
#elif BINDING == 2
  use mpi_f08
#endif
  implicit none
#if BINDING == 0
  include 'mpif.h'
#endif
#if BINDING == 2
  type(MPI_Status) :: status
#else
  integer :: status(MPI_STATUS_SIZE)
#endif
  integer :: rank, total, other, i, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do i = 1, 10
    if (i == 9 .and. rank == 1) call sleep(1)
    call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  do i = 1, 3
    call MPI_Sendrecv(rank, 1, MPI_INTEGER, 1 - rank, 5, other, 1, MPI_INTEGER, 1 - rank, 5, &
                      MPI_COMM_WORLD, status, error)
  end do
  if (rank == 0) print '(I0, 1X, I0)', total, other
  call MPI_Finalize(error)
end program
