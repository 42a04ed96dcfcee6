! Writes 70,000 bytes through Fortran's formatted I/O, and reads them back.
program files
  implicit none
  integer :: i, number
  open (10, file='text', status='new')
  do i = 1, 10000
    write (10, '(i6)') i
  end do
  close (10)
  open (10, file='text', status='old')
  do i = 1, 10000
    read (10, '(i6)') number
    if (number /= i) stop 1
  end do
  close (10)
end program
